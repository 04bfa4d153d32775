"""From tables to a Graph: roles, guesses and encoders."""
