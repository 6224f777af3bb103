// Writes eager payloads for a peer on this host. Between distant cores, taking lines back from the
// reader's cache costs several times what writing past the caches does, so the sender samples both.
#pragma once

#include "p2p/bulk_chooser.hpp"

namespace hawser::p2p {

class EagerStaging {
public:
    static constexpr std::size_t smallest_piece = 4 << 10;  // Below this, going through memory never pays.

    void write(const Clock& clock, std::byte* to, const std::byte* from, std::size_t bytes);

private:
    BulkChooser chooser_;
    unsigned pieces_ = 0;
    bool uncached_ = false;
};

}  // namespace hawser::p2p
