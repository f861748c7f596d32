"""Which benchmark is measured when and for how long, and the folder that keeps the rounds."""
