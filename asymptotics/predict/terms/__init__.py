"""The iterate as a series, from which any formula in it gets a series too.

Write w = g·ŵ + y/f′(g) + ρ⊥, with y in the supports' span. With σ = f(g) and εₖ = f⁽ᵏ⁾/f′ᵏ at g,
the flow is, up to rows beyond the margin,

    dy/dσ = Σ exp(−mₙ − ε₂mₙ²/2! − ε₃mₙ³/3! − …)·xₙ − ŵ + ε₂y,      mₙ = xₙ·y.

Each εₖ has the order of ε₂ᵏ⁻¹, and dεₖ/dσ = εₖ₊₁ − k·εₖ·ε₂. So y = w̃ + ε₂y₁ + ε₂²y₂ + ε₃y₃ + …, and
each yⱼ takes one solve with the matrix Σ αₙxₙxₙᵀ. On the penalty path −y/(g f′) stands in place of
ε₂y − dy/dσ. The series are formal. Their O-terms cover the transients and the other rows.

    corrections   the vectors yⱼ of a dataset
    vectors       a sum of fixed vectors times series, and their inner products
    iterate       w, the gap and the angle as series in g
    of_run        those of one run; or, where there are none, its laws' leading terms
    listing       the first terms, in log t

`verify derive F --terms N` gives the terms for the flow with no dataset, under `rates.expansions`.
With y₀ = w̃, P the projection off ŵ, and x the support that has the least margin, their constants
are `a_j` = γ²·ŵ·yⱼ, `kappa_j` = `a_j` − x·yⱼ, `p_jk` = Pyⱼ·Pyₖ and `rho_perp` = ‖ρ⊥‖.
"""
