load_from:
  - python_module:
      module_name: wildlife_assets.definitions
      location_name: wildlife
