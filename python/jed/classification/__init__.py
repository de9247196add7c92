"""Running the model until its stop rule is met, and fusing its decisions."""
