"""Update rules, on a problem.

rule          a rule with its settings, and what the theory may know of it
update        one step, as a graph
own           a user's function of a `StepState`, and its trace
torch_step    an optimizer of `torch.optim` as such a function
batches       which points each step uses
default_step  η, if the user gives none
"""
