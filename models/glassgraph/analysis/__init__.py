"""What is worked out from any explainer: the node list, curves, the class summary and the evaluation."""
