"""Draws what people look at: the HTML site, the page of a verdict and heat maps."""
