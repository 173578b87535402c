"""What training does. Never sees the max-margin solution or a predicted rate.

driver        a run: its checkpoints, divergence, and the change from real steps to collocation
handover      when that change is made
limits        how far a run goes, and what its steps cost
steps         steps that are really taken
collocation   steps that are skipped
shadow        the second trajectory, which estimates the error
"""
