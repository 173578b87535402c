"""`verify log`: a recorded training run against the same recipe here.

Each of these readings is tried, and the output says which fitted.

- The counter: Each column that may count steps. If `epoch` fits and `step` does not, the log is
  ambiguous. With no counter, each row is a step or an epoch.
- A counter that goes back: As it stands, as after a checkpoint; or counting on, as after a second
  `fit`, with the same optimizer or a new one.
- When a value was taken: Before or after the row's update, for each column; with steps from 0 or
  from 1.
- Loss: The sum or the mean, whichever the update used. With `--batch`, also that of the next batch.
- Loss over several steps: The mean or the sum since the value before, the row before even if its
  cell is empty, or the last step at which the commonest interval made a value due; or over the
  epoch; the same over the epoch so far; the mean so far. Or a guessed window: the mean of the last
  2 to 16 steps or a round number up to 1,000, or an exponential average with the decay 0.9, 0.95,
  0.98 or 0.99.
- Norm: With or without the bias; Euclidean, or that of `--norm`.
- Margin: As it is, or over each of those norms.
- Two classes: w or −w, since either class may be +1; the bias last or first.
- More classes: Class by class; with the biases at the end, as PyTorch's parameters come; or feature
  by feature.
- `--mean` with weights: Over the total weight; over the batch's own weights, as `CrossEntropyLoss`;
  over the number of points, as `BCEWithLogitsLoss` and Keras.
- The end of an epoch: A batch that spans two epochs; a short batch; the last points dropped.
- Adam's ε: Added to the corrected √v, as in PyTorch; or before the correction, as in Keras, and
  then 1e-7 too unless `--eps` is given. So too for those of RMSProp and AdaGrad, which Keras adds
  under the root, where it also starts AdaGrad's sum at 0.1.
- Momentum with a schedule: The factor is on the step, as in PyTorch; or on the gradient, as in
  Keras.
- Start: `--w0` if it is given. Otherwise zero or a built-in dataset's own; the log's first weights;
  a start that leads to those.

That last start is solved for from three rows of weights. This is done for up to about 200 weights,
and fewer if the first rows are late. A run with a random start and no logged weights needs `--w0`.
"""
