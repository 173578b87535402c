"""The update rules and the models that have a name, each as its formula. Nothing here computes, and
importing it is quick, so that the command line and the reports can be made from it."""
