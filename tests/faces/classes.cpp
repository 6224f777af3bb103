// A program that uses the C++ classes of MPI-2. It is built with the original's mpicxx.
#include <cstdio>
#include <cstdlib>
#include <memory>

#include <mpi.h>

// Lint sees Hawser's own header, which has no classes.
#if defined(MPICH) || defined(OPEN_MPI)
namespace {

void check(bool holds, const char* what) {
    if (holds) return;
    std::printf("failed: %s\n", what);
    std::exit(1);
}

// Hides the object's class from the compiler, so that calls go through the library's table.
template <typename Class>
Class& opaque(Class& object) {
    Class* volatile pointer = &object;
    return *pointer;
}

void messages(const MPI::Comm& comm) {
    const int rank = comm.Get_rank();
    const int size = comm.Get_size();
    const int left = (rank + size - 1) % size;
    MPI::Datatype pair = opaque(MPI::INT).Create_contiguous(2);
    opaque(pair).Commit();
    const int sent[2] = {rank, -rank};
    int got[2] = {};
    MPI::Status status;
    MPI::Request request = comm.Irecv(got, 1, pair, MPI::ANY_SOURCE, MPI::ANY_TAG);
    comm.Send(sent, 1, pair, (rank + 1) % size, 5);
    opaque(request).Wait(status);
    check(got[1] == -left && status.Get_source() == left && request == MPI::REQUEST_NULL, "a message");
    comm.Sendrecv_replace(got, 2, MPI::INT, MPI::PROC_NULL, 0, MPI::PROC_NULL, 0);
    comm.Allreduce(MPI::IN_PLACE, got, 1, MPI::INT, MPI::MAX);
    check(got[0] == size - 1, "a reduction in place");

    char packed[16];
    int position = 0;
    opaque(pair).Pack(sent, 1, packed, sizeof packed, position, comm);
    position = 0;
    opaque(pair).Unpack(packed, sizeof packed, got, 1, position, comm);
    check(got[1] == -rank && position == 8, "packing");
    MPI::Datatype part;
    MPI::Aint none = 0;
    opaque(pair).Get_contents(1, 0, 1, got, &none, &part);
    check(got[0] == 2 && part == MPI::INT, "an array of objects");
    opaque(pair).Free();
}

void topology() {
    const int dimensions[2] = {MPI::COMM_WORLD.Get_size(), 1};
    bool periods[2] = {false, true};
    MPI::Cartcomm grid = opaque(MPI::COMM_WORLD).Create_cart(2, dimensions, periods, false);
    const std::unique_ptr<MPI::Comm> copy(&opaque<MPI::Comm>(grid).Clone());
    int sizes[2];
    int coordinates[2];
    periods[1] = false;
    dynamic_cast<MPI::Cartcomm&>(*copy).Get_topo(2, sizes, periods, coordinates);
    check(!periods[0] && periods[1] && copy->Get_topology() == MPI::CART, "a clone of a grid");
    check(dynamic_cast<MPI::Intercomm*>(&opaque<MPI::Comm>(MPI::COMM_WORLD)) == nullptr, "run-time types");
    copy->Free();
    grid.Free();
}

void window_and_file() {
    const int rank = MPI::COMM_WORLD.Get_rank();
    int exposed = -1;
    MPI::Win win = MPI::Win::Create(&exposed, sizeof exposed, 1, MPI::INFO_NULL, MPI::COMM_WORLD);
    opaque(win).Fence(0);
    opaque(win).Put(&rank, 1, MPI::INT, rank, 0, 1, MPI::INT);
    opaque(win).Fence(0);
    check(exposed == rank, "a window");
    opaque(win).Free();

    MPI::File file =
        MPI::File::Open(MPI::COMM_WORLD, "numbers",
                        MPI::MODE_CREATE | MPI::MODE_RDWR | MPI::MODE_DELETE_ON_CLOSE, MPI::INFO_NULL);
    opaque(file).Write_at_all(4 * rank, &rank, 1, MPI::INT);
    check(opaque(file).Get_size() >= 4 * rank + 4, "a file");
    opaque(file).Close();
}

int seen = 0;

void callbacks() {
    MPI::Op product;
    product.Init(
        [](const void* in, void* inout, int length, const MPI::Datatype& type) {
            check(length == 1 && type == MPI::INT, "the arguments of an operation");
            *static_cast<int*>(inout) *= *static_cast<const int*>(in);
        },
        true);
    int power = 2;
    MPI::COMM_WORLD.Allreduce(MPI::IN_PLACE, &power, 1, MPI::INT, product);
    check(power == 1 << MPI::COMM_WORLD.Get_size(), "an operation");
    product.Free();

    MPI::Comm::Copy_attr_function* copy = [](const MPI::Comm& comm, int, void*, void* in, void* out,
                                             bool& flag) {
        *static_cast<void**>(out) = in;
        flag = comm == MPI::COMM_WORLD;
        return 0;
    };
    MPI::Comm::Delete_attr_function* erase = [](MPI::Comm&, int, void* value, void*) {
        ++*static_cast<int*>(value);
        return 0;
    };
    MPI::COMM_WORLD.Set_attr(MPI::Comm::Create_keyval(copy, erase, nullptr), &seen);
    MPI::COMM_WORLD.Dup().Free();
    check(seen == 1, "an attribute");

    MPI::Grequest::Query_function* query = [](void*, MPI::Status& status) {
        status.Set_tag(77);
        return 0;
    };
    MPI::Grequest request = MPI::Grequest().Start(
        query, [](void*) { return seen = 0; }, [](void*, bool) { return 0; }, nullptr);
    MPI::Status status;
    opaque(request).Complete();
    request.Wait(status);
    check(status.Get_tag() == 77 && seen == 0, "a generalised request");
}

void note_error(MPI::Comm& comm, int* code, ...) { seen = comm == MPI::COMM_SELF ? *code : -1; }

void errors() {
    MPI::COMM_SELF.Set_errhandler(MPI::Comm::Create_errhandler(note_error));
    opaque(MPI::COMM_SELF).Send(&seen, 1, MPI::INT, 1, 0);
    check(seen == MPI::ERR_RANK, "an error handler");
}

template <typename Action>
int class_thrown_by(Action action) {
    try {
        action();
    } catch (MPI::Exception& exception) {
        MPI::Exception copy(exception);
        check(copy.Get_error_string()[0] != '\0', "an exception's text");
        return copy.Get_error_class();
    }
    return MPI::SUCCESS;
}

void exceptions() {
    MPI::Intracomm& self = MPI::COMM_SELF;
    self.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    check(class_thrown_by([&] { opaque(self).Bcast(&seen, 1, MPI::INT, 1); }) == MPI::ERR_ROOT, "a throw");
    MPI::Intracomm heir = self.Dup();
    check(class_thrown_by([&] { heir.MPI::Comm::Send(&seen, 1, MPI::INT, 1, 0); }) == MPI::ERR_RANK,
          "a throw from an inline method");
    check(class_thrown_by([&] { heir.Call_errhandler(MPI::ERR_TAG); }) == MPI::ERR_TAG, "a throw on request");
    check(class_thrown_by([&] { heir.Barrier(); }) == MPI::SUCCESS, "a call after a throw");
    heir.Set_errhandler(MPI::ERRORS_RETURN);
    check(class_thrown_by([&] { heir.Send(&seen, 1, MPI::INT, 1, 0); }) == MPI::SUCCESS, "another handler");
    heir.Free();

    MPI::File(MPI_FILE_NULL).Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    const auto open = [&] { MPI::File::Open(self, "absent", MPI::MODE_RDONLY, MPI::INFO_NULL); };
    check(class_thrown_by(open) == MPI_ERR_NO_SUCH_FILE, "a throw from a file");
}

}  // namespace

int main(int count, char** arguments) {
    MPI::Init(count, arguments);
    messages(opaque(MPI::COMM_WORLD));
    topology();
    window_and_file();
    callbacks();
    errors();
    exceptions();
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &count);
    if (MPI::COMM_WORLD.Get_rank() == 0) std::printf("%.6s %d\n", version, MPI::COMM_WORLD.Get_size());
    MPI::Finalize();
}
#endif
