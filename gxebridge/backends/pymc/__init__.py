"""PyMC models and their samplers. Nothing here touches R."""
