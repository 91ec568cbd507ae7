"""Simulators that need code of ours to run, to be seeded or to be drawn. Importing one registers its ids."""
