// Transforms a plane wave with FFTW, writes the spectrum with parallel HDF5, and reads all of it back.
#include <fftw3-mpi.h>
#include <hdf5/openmpi/hdf5.h>
#include <math.h>
#include <stdio.h>

enum { side = 12, wave_row = 7, wave_column = 2 };

static void write_rows(hid_t set, hid_t space, const fftw_complex* rows, hsize_t first, hsize_t count) {
    const hsize_t start[3] = {first, 0, 0};
    const hsize_t shape[3] = {count, side, 2};
    const hid_t own = H5Screate_simple(3, shape, NULL);
    const hid_t together = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, shape, NULL);
    H5Dwrite(set, H5T_NATIVE_DOUBLE, own, space, together, rows);
}

int main(void) {
    MPI_Init(NULL, NULL);
    fftw_mpi_init();
    ptrdiff_t count = 0;
    ptrdiff_t first = 0;
    fftw_complex* rows =
        fftw_alloc_complex(fftw_mpi_local_size_2d(side, side, MPI_COMM_WORLD, &count, &first));
    fftw_plan plan =
        fftw_mpi_plan_dft_2d(side, side, rows, rows, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_ESTIMATE);
    for (ptrdiff_t row = 0; row < count; ++row)
        for (ptrdiff_t column = 0; column < side; ++column) {
            const double angle = 2 * M_PI * (double)(wave_row * (first + row) + wave_column * column) / side;
            rows[row * side + column][0] = cos(angle);
            rows[row * side + column][1] = sin(angle);
        }
    fftw_execute(plan);

    const hsize_t shape[3] = {side, side, 2};
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    const hid_t file = H5Fcreate("spectrum.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    const hid_t space = H5Screate_simple(3, shape, NULL);
    const hid_t set =
        H5Dcreate2(file, "spectrum", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    write_rows(set, space, rows, first, count);
    H5Fflush(file, H5F_SCOPE_GLOBAL);
    MPI_Barrier(MPI_COMM_WORLD);
    static double whole[side][side][2];
    H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, whole);
    H5Dclose(set);
    H5Fclose(file);

    whole[wave_row][wave_column][0] -= side * side;
    double error = 0;
    for (int row = 0; row < side; ++row)
        for (int column = 0; column < side; ++column)
            error += hypot(whole[row][column][0], whole[row][column][1]);
    static char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(library, &length);
    if (first == 0 && error < 1e-9) printf("%.6s: correct\n", library);
    MPI_Finalize();
    return error < 1e-9 ? 0 : 1;
}
