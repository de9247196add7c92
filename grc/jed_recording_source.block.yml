id: jed_recording_source
label: JED Recording Source
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_open
- id: format
  label: Format
  dtype: enum
  options: [None, "'cf32'", "'cs16'", "'cs8'", "'cu8'", "'cf64'", "'cs32'", "'cu16'", "'wav'", "'sigmf'", "'npy'"]
  option_labels: [From the name, cf32, cs16, cs8, cu8, cf64, cs32, cu16, WAV, SigMF, NumPy]
  hide: part
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: '0'
  hide: ${ 'none' if sample_rate else 'part' }
- id: frequency
  label: Frequency (Hz)
  dtype: real
  default: '0'
  hide: ${ 'none' if frequency else 'part' }
- id: channel
  label: Channel
  dtype: raw
  default: None
  hide: part
- id: start
  label: First Sample
  dtype: int
  default: '0'
  hide: ${ 'none' if start else 'part' }
- id: count
  label: Samples
  dtype: int
  default: '0'
  hide: ${ 'none' if count else 'part' }
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ sample_rate >= 0 }
- ${ start >= 0 and count >= 0 }

templates:
  imports: from gnuradio import jed
  make: |-
    jed.recording_source(
        ${path},
        ${format},
        sample_rate=(${sample_rate}) or None,
        frequency=(${frequency}) or None,
        channel=${channel},
        start=${start},
        count=(${count}) or None,
        repeat=${repeat},
    )

documentation: |-
  Plays a SigMF, WAV, raw or .npy recording as complex samples. Real audio becomes its analytic signal. It has no clock of its own, so add a Throttle before a display.

  The first sample of each capture has the tags rx_rate, rx_freq and rx_time, as far as the file's header or name gives them. Its last sample has rx_eob, so a classifier reports the final burst too.

  Sample Rate and Frequency, unless 0, override the file's. Samples of 0 means all. Channel picks one of a SigMF file that has several.

file_format: 1
