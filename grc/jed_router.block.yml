id: jed_router
label: JED Router
flags: [python]

parameters:
- id: labels
  label: Labels
  dtype: raw
  default: '["BPSK", "QPSK"]'
- id: min_confidence
  label: Least Confidence
  dtype: real
  default: '0.7'
- id: hysteresis
  label: Hysteresis (decisions)
  dtype: int
  default: '2'
- id: lead
  label: Lead (samples)
  dtype: int
  default: '1024'
  hide: part
- id: max_delay
  label: Longest Delay (samples)
  dtype: int
  default: '4194304'
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- label: label
  domain: stream
  dtype: complex
  multiplicity: ${ len(labels) }
- label: reject
  domain: stream
  dtype: complex

asserts:
- ${ isinstance(labels, (list, tuple)) and len(labels) > 0 }
- ${ 0 <= min_confidence <= 1 }
- ${ hysteresis >= 1 }

templates:
  imports: from gnuradio import jed
  make: jed.router(${labels}, ${min_confidence}, ${hysteresis}, lead=${lead}, max_delay=${max_delay})

documentation: |-
  Sends each burst to the output for its label, in the order of Labels, and everything else to "reject". Every sample goes to exactly one output, with its tags, and every output gets rx_rate and rx_freq. A label that the classifier's model lacks is refused when the flowgraph starts. Connect it straight after a JED Classifier, or after that block's baseband output.

  A decision under Least Confidence does not count. Within a burst, it takes Hysteresis decisions in a row to move to another output, and the move is made from the first of them.

  Bursts that are marked by a tag are routed exact to the sample. An onset that the classifier detects is noticed a little late, so such a burst also gets Lead samples of the noise before it.

  Samples are held until they are decided: for Hysteresis observations at most, and never more than Longest Delay. Tag the stream's last sample rx_eob, as JED Recording Source does, so that the last burst is not kept waiting.

file_format: 1
