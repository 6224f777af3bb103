// The members of Open MPI's C++ classes that are neither virtual nor inline in its header.
#pragma once

// Only their names matter, as part of the members' symbols.
struct ompi_communicator_t;
struct ompi_datatype_t;
struct ompi_win_t;

namespace MPI {

template <typename Object>
using CCopy = int(Object*, int, void*, void*, void*, int*);
template <typename Object>
using CErase = int(Object*, int, void*, void*);
template <typename Class, typename Value>
using CxxCopy = int(const Class&, int, void*, Value*, void*, bool&);
template <typename Class>
using CxxErase = int(Class&, int, void*, void*);

}  // namespace MPI

// It takes each callback as C's or as C++'s, and the other is null.
#define HAWSER_CREATE_KEYVAL(CLASS, OBJECT, VALUE)                                                         \
    int do_create_keyval(CCopy<OBJECT>*, CErase<OBJECT>*, CxxCopy<CLASS, VALUE>*, CxxErase<CLASS>*, void*, \
                         int&)

#define HAWSER_MEMBERS_OF_Datatype static HAWSER_CREATE_KEYVAL(Datatype, ompi_datatype_t, const void);

#define HAWSER_MEMBERS_OF_Comm                                       \
    Comm();                                                          \
    explicit Comm(const Comm_Null&);                                 \
    static Errhandler Create_errhandler(void (*)(Comm&, int*, ...)); \
    static HAWSER_CREATE_KEYVAL(Comm, ompi_communicator_t, void);

#define HAWSER_MEMBERS_OF_Win                                       \
    static Errhandler Create_errhandler(void (*)(Win&, int*, ...)); \
    static HAWSER_CREATE_KEYVAL(Win, ompi_win_t, void);

#define HAWSER_MEMBERS_OF_File \
    void Close();              \
    static Errhandler Create_errhandler(void (*)(File&, int*, ...));
