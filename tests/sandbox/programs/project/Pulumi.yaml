name: toy
runtime:
  name: python
  options: {toolchain: pip, virtualenv: env}
plugins:
  providers:
    - {name: toy, path: plugin}
