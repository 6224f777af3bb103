#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace hawser::launcher {

struct ReceivedSignal {
    int number;
    bool from_terminal;
};

// Turns signals into events. One that is ignored, as under nohup, stays ignored.
class SignalQueue {
public:
    static Result<SignalQueue> open(std::initializer_list<int> signals);

    int descriptor() const { return descriptor_.get(); }
    std::optional<ReceivedSignal> next();

private:
    explicit SignalQueue(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

    Descriptor descriptor_;
};

void block_signals(std::initializer_list<int> signals);

// Lets a blocked signal do to this process what it does by default.
void suffer_signal(int signal);

// "SIGSEGV (Segmentation fault)".
std::string describe_signal(int signal);

}  // namespace hawser::launcher
