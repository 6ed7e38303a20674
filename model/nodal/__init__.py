"""The nodal method: trapezoidal companions and a sparse solve inside the step."""
