"""What is worked out from any model, whatever its method. `answers` holds one model on one graph."""
