// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/io_signature.h>
#include <gnuradio/jed/signal_source.h>
#include <gnuradio/jed/synthesiser.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>

namespace gr::jed
{
namespace
{

// Python blocks downstream pay for every call, so hand them long buffers.
constexpr long output_buffer_items = 1 << 16;

class signal_source_impl final : public signal_source
{
public:
    signal_source_impl(const scenario& population, std::int64_t burst_length, std::uint64_t seed)
        : gr::sync_block("signal_source", gr::io_signature::make(0, 0, 0),
                         gr::io_signature::make(1, 1, sizeof(gr_complex))),
          d_population(population), d_synthesiser(seed)
    {
        set_burst_length(burst_length);
        set_min_output_buffer(0, output_buffer_items);
        for (const auto& entry : settings())
            d_fields.emplace_back(pmt::intern(entry.name), &entry);
    }

    void set_scenario(const scenario& population) override
    {
        const std::lock_guard lock(d_mutex);
        d_population = population;
        d_remaining = 0;
    }

    void set_burst_length(std::int64_t samples) override
    {
        if (samples < 1)
            throw std::invalid_argument("burst_length must be 1 sample or more, not " +
                                        std::to_string(samples));
        const std::lock_guard lock(d_mutex);
        d_burst_length = samples;
        d_remaining = 0;
    }

    // What was unread is gone after a stop or a lock, so the next sample must begin a burst.
    bool stop() override
    {
        const std::lock_guard lock(d_mutex);
        d_remaining = 0;
        // Or the next run would take this run's size for a limit, and log to standard output.
        if (max_output_buffer(0) >= min_output_buffer(0))
            set_max_output_buffer(0, -1);
        return true;
    }

    int work(int count, gr_vector_const_void_star&, gr_vector_void_star& outputs) override
    {
        const std::lock_guard lock(d_mutex);
        auto* out = static_cast<gr_complex*>(outputs[0]);
        for (std::int64_t done = 0; done < count;) {
            if (d_remaining == 0) {
                tag(nitems_written(0) + done, d_synthesiser.start_burst(d_population, d_bursts++));
                d_remaining = d_burst_length;
            }
            const std::int64_t taken = std::min(d_remaining, count - done);
            d_synthesiser.generate(out + done, taken);
            done += taken;
            d_remaining -= taken;
        }
        return count;
    }

private:
    void tag(std::uint64_t offset, const burst_truth& truth)
    {
        pmt::pmt_t value = pmt::make_dict();
        // Each key is new, so the search that dict_add makes is not needed.
        for (const auto& [key, entry] : d_fields) {
            const double number = truth.*entry->field;
            const pmt::pmt_t item = entry->names.empty()
                                        ? pmt::from_double(number)
                                        : pmt::intern(entry->names[static_cast<int>(number)]);
            value = pmt::dcons(pmt::cons(key, item), value);
        }
        value = pmt::dict_add(value, d_bandwidth_key, pmt::from_double(truth.bandwidth));
        value = pmt::dict_add(value, d_label_key, pmt::intern(truth.label));
        add_item_tag(0, offset, d_truth_key, value, alias_pmt());
    }

    const pmt::pmt_t d_truth_key = pmt::intern("jed_truth");
    const pmt::pmt_t d_label_key = pmt::intern("label");
    const pmt::pmt_t d_bandwidth_key = pmt::intern("bandwidth");
    std::vector<std::pair<pmt::pmt_t, const setting*>> d_fields;

    std::mutex d_mutex;
    scenario d_population;
    synthesiser d_synthesiser;
    std::int64_t d_burst_length = 0;
    std::int64_t d_remaining = 0;
    std::uint64_t d_bursts = 0;
};

} // namespace

signal_source::sptr signal_source::make(const scenario& population, std::int64_t burst_length,
                                        std::uint64_t seed)
{
    return gnuradio::make_block_sptr<signal_source_impl>(population, burst_length, seed);
}

} // namespace gr::jed
