# The packages leave spark-submit alone: `sparkship install` is the operator's choice.
name: sparkship
arch: ${ARCH}
version: ${VERSION}
section: devel
maintainer: sparkship maintainers
description: A drop-in spark-submit that ships a PySpark job's Python environment
contents:
  - { src: bin/sparkship, dst: /usr/bin/sparkship }
  - { src: share/man/man1/sparkship.1, dst: /usr/share/man/man1/sparkship.1 }
  - { src: share/bash-completion/completions/sparkship, dst: /usr/share/bash-completion/completions/sparkship }
  - { src: share/zsh/site-functions/_sparkship, dst: /usr/share/zsh/vendor-completions/_sparkship, packager: deb }
  - { src: share/zsh/site-functions/_sparkship, dst: /usr/share/zsh/site-functions/_sparkship, packager: rpm }
