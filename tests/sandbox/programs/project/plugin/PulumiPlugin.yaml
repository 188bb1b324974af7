runtime:
  name: python
  options: {toolchain: pip, virtualenv: ../env}
