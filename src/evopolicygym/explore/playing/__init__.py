"""Play Episodes on an environment: once, again, or shorter."""
