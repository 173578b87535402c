"""The user's own claims, such as `norm(w - w_hat*log(t)) = O(1)`.

names       what a claim may name
grammar     one side of a claim, with its vectors and its O-term
arrays      what is not linear in the vectors, as a graph
own         a user's function of w
statement   the relation between the sides
values      the sides at the samples of a run
forecast    what the run's series say of them
conjecture  all of it, as a `Claim` on a run
"""
