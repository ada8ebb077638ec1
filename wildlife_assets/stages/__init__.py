"""Takes one model on one suite through the stages, from its predictions to its stored verdict."""
