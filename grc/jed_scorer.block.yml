id: jed_scorer
label: JED Scorer
flags: [python]

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: message
  id: truth
  optional: true
- domain: message
  id: decision
  optional: true
- domain: message
  id: score
  optional: true

templates:
  imports: from gnuradio import jed
  make: jed.scorer()

documentation: |-
  Sets each decision of a JED Classifier beside the truth from a JED Signal Source upstream.

  At every decision each port sends a pair of its name and a line of text. To show one, connect it to a Message Pair to Var block that sets a QT GUI Label.

file_format: 1
