"""A router per resource. Routes only pass arguments on to the Model."""
