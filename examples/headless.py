"""Classify generated bursts in a flowgraph with no window, and print each decision."""

from gnuradio import blocks, gr, jed


def show(decision: "jed.Decision") -> None:
    print(
        f"{decision.start:>6}: {decision.label} at {decision.confidence:.0%} after {decision.count}"
    )


def main() -> None:
    source = jed.signal_source(modulations=["BPSK", "QPSK"], snr_db=(8, 20), burst_length=4096)
    ten_bursts = blocks.head(gr.sizeof_gr_complex, 10 * 4096)
    classifier = jed.classifier(burst_tag="jed_truth", once_per_burst=True, on_decision=show)
    flowgraph = gr.top_block()
    flowgraph.connect(source, ten_bursts, classifier, blocks.null_sink(gr.sizeof_gr_complex))
    # Unlike flowgraph.run(), this raises any error that stopped the classifier.
    jed.run(flowgraph, classifier)


if __name__ == "__main__":
    main()
