id: jed_scanner
label: JED Scanner
flags: [python]

parameters:
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: sensitivity
  label: Sensitivity
  dtype: real
  default: '0'
- id: labels
  label: Candidate Labels
  dtype: raw
  default: None
  hide: ${ 'part' if labels is None else 'none' }
- id: model
  label: Model
  category: Advanced
  dtype: string
  default: general
  hide: ${ 'part' if model == 'general' else 'none' }
- id: samples
  label: Send Samples
  dtype: bool
  default: 'False'
  hide: ${ 'none' if samples else 'part' }
- id: bits
  label: Send Bits
  dtype: bool
  default: 'False'
  hide: ${ 'none' if bits else 'part' }
- id: save
  label: Save to Folder
  dtype: string
  default: ''
  hide: ${ 'none' if save else 'part' }
- id: only
  label: Save Only
  dtype: string
  default: ''
  hide: ${ 'none' if only else 'part' if save else 'all' }

inputs:
- domain: stream
  dtype: complex
- domain: message
  id: reset
  optional: true

outputs:
- domain: message
  id: starts
  optional: true
- domain: message
  id: signals
  optional: true
- domain: message
  id: samples
  optional: true
  hide: ${ not samples }
- domain: message
  id: bits
  optional: true
  hide: ${ not bits }

asserts:
- ${ sample_rate > 0 }
- ${ -5 <= sensitivity <= 5 }

templates:
  imports: from gnuradio import jed
  make: jed.scanner(${sample_rate}, sensitivity=${sensitivity}, labels=${labels}, model=${model}, samples=${samples}, bits=${bits}, save=${save} or None, only=${only} or None)
  callbacks:
  # Companion would rewrite a keyword that is also the name of a variable.
  - "update(**{'sample_rate': ${sample_rate}, 'sensitivity': ${sensitivity}, 'labels': ${labels}})"
  - "update(**{'model': ${model}})"

documentation: |-
  Finds every signal in the stream, cuts it out and names it.

  A signal is sent on "starts" as soon as it has a name, and again if that changes. It is sent whole on "signals" once it has ended. Each message is a dict of start, count, label, confidence, center, bandwidth, snr_db, symbol_rate, time and frequency.

  Send Samples adds a port with each signal's channelised samples as PDUs, and Send Bits one with each packet's bits, one in each byte. Their metadata is that dict.

  Save to Folder writes each signal as a SigMF recording, of up to 64 MB, until the folder holds 4 GB. Save Only is a list of labels or families, such as OOK,FSK.

  Sensitivity runs from -5 to 5. Higher finds weaker signals, and more that are false. Model is "general" or the path of one that you have trained from it.

  To see the signals, connect "starts" and "signals" to a JED Display. For a list, poll the function "listing" with a Function Probe. If the radio is retuned without a tag, send any message to "reset".

file_format: 1
