id: jed_display
label: JED Display
flags: [python, need_qt_gui]

parameters:
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: frequency
  label: Center Frequency (Hz)
  dtype: real
  default: '0'
  hide: ${ 'none' if frequency else 'part' }
- id: waterfall
  label: Waterfall
  dtype: bool
  default: 'True'
  hide: part
- id: span
  label: Time Shown (s)
  dtype: real
  default: '4'
  hide: ${ 'part' if waterfall else 'all' }
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- domain: stream
  dtype: complex
- domain: message
  id: starts
  optional: true
- domain: message
  id: signals
  optional: true
- domain: message
  id: decisions
  optional: true

asserts:
- ${ sample_rate > 0 }
- ${ span > 0 }

templates:
  imports: from gnuradio import jed
  make: |-
    <% window = 'self._%s_win' % id %>\
    jed.display(${sample_rate}, span=${span}, frequency=${frequency}, waterfall=${waterfall})
    ${window} = self.${id}.widget()
    ${gui_hint() % window}
  callbacks:
  - set_view(${sample_rate}, ${span}, ${frequency})

documentation: |-
  A waterfall with a labelled box for each signal, and a classifier's latest decision.

  For a JED Scanner, give both blocks the same stream, and connect its "starts" and "signals" here.

  For a JED Classifier, connect its output here. A panel then shows the label, the three likeliest classes and the samples used.

file_format: 1
