// The members of MPICH's C++ classes that are neither virtual nor inline in its header.
#pragma once

#define HAWSER_MEMBERS_OF_Datatype                                                      \
    void Unpack(const void*, int, void*, int, int&, const Comm&) const;                 \
    static int Create_keyval(int (*)(const Datatype&, int, void*, void*, void*, bool&), \
                             int (*)(Datatype&, int, void*, void*), void*);

#define HAWSER_MEMBERS_OF_Op void Init(UserFunction*, bool);

#define HAWSER_MEMBERS_OF_Grequest \
    Grequest Start(int (*)(void*, Status&), int (*)(void*), int (*)(void*, bool), void*);

#define HAWSER_MEMBERS_OF_Comm                                                      \
    static Intercomm Get_parent();                                                  \
    static Intercomm Join(int);                                                     \
    static Errhandler Create_errhandler(void (*)(Comm&, int*, ...));                \
    static int Create_keyval(int (*)(const Comm&, int, void*, void*, void*, bool&), \
                             int (*)(Comm&, int, void*, void*), void*);

#define HAWSER_MEMBERS_OF_Win                                                      \
    static Errhandler Create_errhandler(void (*)(Win&, int*, ...));                \
    static int Create_keyval(int (*)(const Win&, int, void*, void*, void*, bool&), \
                             int (*)(Win&, int, void*, void*), void*);

#define HAWSER_MEMBERS_OF_File static Errhandler Create_errhandler(void (*)(File&, int*, ...));
