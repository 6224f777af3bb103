#include "symbols/python.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/text.hpp"

namespace hawser::symbols {
namespace {

// The functions of Python's stable ABI that the process has, if it is Python 3.9 or later.
class Interpreter {
public:
    bool runs_this_thread() const { return complete_ && is_initialized_() != 0 && thread_state_(); }

    job::Place place() const {
        const int state = take_lock_();
        job::Place found;
        if (void* frame = current_frame_()) {
            void* code = code_of_(frame);
            found.file = text_of(code, "co_filename");
            found.line = line_of_(frame);
            found.text = printable(fmt::format("{} at {}:{}", text_of(code, "co_name"),
                                               found.file.substr(found.file.rfind('/') + 1), found.line));
            drop_(code);
        }
        release_lock_(state);
        return found;
    }

private:
    template <typename Function>
    Function* find(const char* name) {
        void* function = dlsym(RTLD_DEFAULT, name);
        complete_ &= function != nullptr;
        return reinterpret_cast<Function*>(function);
    }

    std::string text_of(void* object, const char* attribute) const {
        void* value = attribute_(object, attribute);
        const char* characters = value ? utf8_(value, nullptr) : nullptr;
        if (!characters) clear_error_();
        std::string text = characters ? characters : "?";
        drop_(value);
        return text;
    }

    bool complete_ = true;
    int (*is_initialized_)() = find<int()>("Py_IsInitialized");
    void* (*thread_state_)() = find<void*()>("PyGILState_GetThisThreadState");
    int (*take_lock_)() = find<int()>("PyGILState_Ensure");
    void (*release_lock_)(int) = find<void(int)>("PyGILState_Release");
    void* (*current_frame_)() = find<void*()>("PyEval_GetFrame");
    void* (*code_of_)(void*) = find<void*(void*)>("PyFrame_GetCode");
    int (*line_of_)(void*) = find<int(void*)>("PyFrame_GetLineNumber");
    void* (*attribute_)(void*, const char*) = find<void*(void*, const char*)>("PyObject_GetAttrString");
    const char* (*utf8_)(void*, void*) = find<const char*(void*, void*)>("PyUnicode_AsUTF8AndSize");
    void (*clear_error_)() = find<void()>("PyErr_Clear");
    void (*drop_)(void*) = find<void(void*)>("Py_DecRef");
};

}  // namespace

job::Place python_place(Lock& lock) {
    static const Interpreter interpreter;
    if (!interpreter.runs_this_thread()) return {};
    const Unlocked pause(lock);
    return interpreter.place();
}

}  // namespace hawser::symbols
