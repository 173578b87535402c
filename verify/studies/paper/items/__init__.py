"""The items, a file for each or for a family. Their statements are restated, not quoted.

The figures' means, widths and step sizes were not recovered, and each page says which were chosen.
With ReLU the angle and the gap are those of the product of the layers, as in the paper. On the data
chosen here that product does not approach ŵ under normalized GD, though the linear networks' does.
Normalized steps of a fixed length end in an oscillation, so with several layers their last angle
and gap depend on rounding.

For `soudry-2018/theorem-13` three levels are the weakest evidence, as log log log t is only 3.3 at
log t = 1e12. That the third term is needed is `inconclusive` on a run to log t = 1e30.

An item gets the worst verdict of its checks. The runs are those of `verify tail`, with its defaults
and tolerance, and are judged alike. Only the ODE's residual and the descent lemma's slacks are
decided otherwise, by their exact or certain sign.

A check that should test a claim and finds it `not-applicable`, or whose run is out of time, is
`inconclusive`. `observed` and `not-run` do not affect the exit status.
"""
