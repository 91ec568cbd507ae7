"""Simulators that need code of ours to be seeded or drawn. Importing one registers its ids."""
