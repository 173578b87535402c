"""The paper's experiments on images, from the user's own copy of them.

`networks` and `training` need PyTorch, and are imported only once there is something to train.

The copy of the paper had lost the step sizes, the decay points and the test errors. L is the mean
cross-entropy of the training images, w all the weights, and η the step size.

- GD: w ← w − η∇L.
- Normalized GD: w ← w − η∇L/‖∇L‖. This is equation 10 with the staged decay in place of its
  1/√(t+1): the paper tunes each experiment's steps, and names no other decay.
- Decay: η is divided by 5 after 50%, 75% and 87.5% of the iterations for `mnist`, and after 30%,
  60% and 80% for `cifar-10`.
- Grid search: The first η is 0.03, 0.1, 0.3, 1, 3 or 10. Each method takes the one with the least
  validation error at seed 0, and in a tie the least validation loss. A step that diverges is listed
  as such.
- Validation: The paper's 5,000 images: a twelfth of the training images for `mnist`, and a tenth
  for `cifar-10`, whose search takes 3,000/7,800 of the iterations. The final runs train on them
  too.
- Full batch: Gradients are summed over fixed chunks of at most 2,000 or 250 images.
- Batch normalisation: It uses each chunk's own statistics, so the gradient is exact for that loss.
  Testing uses the chunks' average at the same weights.
- Pixels: `mnist` divides them by 255. `cifar-10` normalizes each channel, and at every iteration
  pads by 4 reflected pixels, crops and flips.

The arithmetic is float32. Normalized GD takes L below its range, so only log L and ∇L/L are
computed.

With few validation images the choice of η is partly chance. All seeds share that choice, so their
spread does not show it.
"""
