id: jed_signal_source
label: JED Signal Source
flags: [python]

parameters:
- id: scenario
  label: Scenario
  dtype: enum
  options: [nuisance, sample, symbol]
- id: burst_length
  label: Burst Length
  dtype: int
  default: '4096'
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part
- id: modulations
  label: Modulations
  dtype: raw
  default: None
  hide: ${ 'part' if modulations is None else 'none' }
- id: snr_db
  label: Es/N0 (dB)
  dtype: raw
  default: None
  hide: ${ 'part' if snr_db is None else 'none' }
- id: samples_per_symbol
  label: Samples a Symbol
  dtype: raw
  default: None
  hide: ${ 'part' if samples_per_symbol is None else 'none' }
- id: rolloff
  label: Roll-off
  dtype: raw
  default: None
  hide: ${ 'part' if rolloff is None else 'none' }
- id: carrier_offset
  label: Carrier Offset (cycles a sample)
  dtype: raw
  default: None
  hide: ${ 'part' if carrier_offset is None else 'none' }
- id: phase
  label: Phase (radians)
  dtype: raw
  default: None
  hide: ${ 'part' if phase is None else 'none' }
- id: timing_offset
  label: Timing Offset (symbols)
  dtype: raw
  default: None
  hide: ${ 'part' if timing_offset is None else 'none' }
- id: carrier_drift
  label: Carrier Drift (cycles a sample, each sample)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if carrier_drift is None else 'none' }
- id: clock_error
  label: Clock Error (fraction)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if clock_error is None else 'none' }
- id: phase_noise
  label: Phase Noise (radians a symbol)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if phase_noise is None else 'none' }
- id: echo
  label: Echo (amplitude)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if echo is None else 'none' }
- id: passband
  label: Receiver Passband (symbol rates)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if passband is None else 'none' }
- id: onset
  label: Onset (samples)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if onset is None else 'none' }

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ burst_length >= 1 }
- ${ seed >= 0 }
- ${ not isinstance(samples_per_symbol, (int, float)) or samples_per_symbol >= 1 }
- ${ not isinstance(rolloff, (int, float)) or 0 <= rolloff <= 1 }
- ${ not isinstance(carrier_offset, (int, float)) or abs(carrier_offset) <= 0.5 }

templates:
  imports: from gnuradio import jed
  make: |-
    jed.signal_source(
        scenario='${scenario}',
        burst_length=${burst_length},
        seed=${seed},
        modulations=${modulations},
        snr_db=${snr_db},
        samples_per_symbol=${samples_per_symbol},
        rolloff=${rolloff},
        carrier_offset=${carrier_offset},
        phase=${phase},
        timing_offset=${timing_offset},
        carrier_drift=${carrier_drift},
        clock_error=${clock_error},
        phase_noise=${phase_noise},
        echo=${echo},
        passband=${passband},
        onset=${onset},
    )
  # Companion would rewrite a keyword that shares its name with a variable.
  callbacks:
  - "update(**{'burst_length': ${burst_length}})"
  - "update(**{'modulations': ${modulations}})"
  - "update(**{'snr_db': ${snr_db}})"
  - "update(**{'samples_per_symbol': ${samples_per_symbol}})"
  - "update(**{'rolloff': ${rolloff}})"
  - "update(**{'carrier_offset': ${carrier_offset}})"
  - "update(**{'phase': ${phase}})"
  - "update(**{'timing_offset': ${timing_offset}})"
  - "update(**{'carrier_drift': ${carrier_drift}})"
  - "update(**{'clock_error': ${clock_error}})"
  - "update(**{'phase_noise': ${phase_noise}})"
  - "update(**{'echo': ${echo}})"
  - "update(**{'passband': ${passband}})"
  - "update(**{'onset': ${onset}})"

documentation: |-
  Makes bursts of BPSK, QPSK, 8PSK, 16QAM and 64QAM with root-raised-cosine pulses in white noise, at a total power of 1. It has no clock of its own, so add a Throttle before a display, and then a small Max Outbuf so that changes show promptly.

  Scenario picks one of the JED paper's, all at 0 to 10 dB. "symbol" is matched-filtered symbols, "sample" has 2 samples a symbol, and "nuisance" has 2, 4 or 8 with a random carrier offset, phase and timing.

  Every other setting is None (the scenario's), a number, a range such as (5, 20), or a choice such as {2, 4, 8}. Ranges and choices are drawn anew for each burst. Modulations is a list such as ["BPSK", "QPSK"].

  The first sample of each burst has the tag jed_truth, a dict of the label and the values drawn. A change while running starts a new burst at once. One seed always gives the same samples.

file_format: 1
