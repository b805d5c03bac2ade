"""From poses to a surface: stereo, fusion, meshes and the orthomosaic."""
