"""`--prove`: the simulator and the predictor propose a proof, and the checker decides it.

    scope         a run's problem as a certificate states it, or why it cannot be stated
    pieces        the simulator's path as polynomials
    laws          the stages of the trap, and the laws that can be read from them
    propose       when to end the path, and with how many digits
    implication   whether the proved laws imply a claim
    settle        each finding with its proof

Only `scope` and `implication` can make a result wrong: a poor proposal is only not proved.
"""
