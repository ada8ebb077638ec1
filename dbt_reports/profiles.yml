wildlife:
  target: warehouse
  outputs:
    warehouse:
      type: duckdb
      path: "{{ env_var('WILDLIFE_WAREHOUSE') }}"
      config_options:
        autoinstall_known_extensions: false
        storage_compatibility_version: v1.0.0
