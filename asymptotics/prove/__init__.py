"""The checker of certificates. It trusts nothing in one, and `docs/proofs.md` proves its lemmas.

    certificate   the format and its limits
    tail          f, its convexity and its curvature
    system        the rows, and what is decided of them in rational arithmetic
    path          Lemmas 1 and 2: from the start to a late time
    terms         Lemma 3: enclosures that hold for all large g
    trap          Lemmas 4 to 8: from that time on
    checker       the laws that a certificate states
    leading       Lemma 9: from those laws to the leading term of a formula

Every number is a rational or a ball. A comparison of balls is true only if it holds for all their
members, so an undecided one, or a nan, fails the proof.
"""
