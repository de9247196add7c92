title: gr-jed
version: 0.2.0
brief: Finds signals and names their modulation as soon as it can be known
tags: [modulation classification, machine learning, ONNX, spectrum sensing]
author: [The gr-jed maintainers]
copyright_owner: [The gr-jed maintainers]
license: GPL-3.0-or-later
gr_supported_version: ["3.10"]
description: |-
  A streaming classifier block that reads IQ until it has seen just enough and then tags the stream,
  a scanner for whole bands, a source of test signals, and the tools to train and evaluate models.
