#include "api/language/tolerances.hpp"

#include "api/core/events.hpp"

namespace hawser::api {
namespace {

Abi process_abi = Abi::standard;

}  // namespace

void set_abi(Abi abi) noexcept { process_abi = abi; }

bool would_tolerate(const Tolerance& tolerance) {
    if (process_abi == Abi::standard) return false;
    const RunBy original = process_abi == Abi::mpich ? RunBy::mpich : RunBy::openmpi;
    return tolerance.originals == RunBy::both || tolerance.originals == original;
}

bool tolerated(const Tolerance& tolerance) {
    if (!would_tolerate(tolerance)) return false;
    tell_followers(&observe::Observer::on_tolerated, tolerance.call);
    return true;
}

}  // namespace hawser::api
