"""The search for latent classes, of rows and of objects."""
