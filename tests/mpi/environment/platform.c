#include <stdlib.h>
#include <string.h>

#include "harness.h"

static const char* value_of(MPI_Info info, const char* key) {
    int length = 32, found;
    char* value = scratch(length);
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK(found);
    return value;
}

TEST(fortran_sizes_are_those_of_the_datatypes) {
    const char* keys[] = {"mpi_logical_size", "mpi_integer_size", "mpi_real_size",
                          "mpi_double_precision_size"};
    MPI_Datatype types[] = {MPI_LOGICAL, MPI_INTEGER, MPI_REAL, MPI_DOUBLE_PRECISION};
    MPI_Info info;
    MPI_Abi_get_fortran_info(&info);
    for (int i = 0, size; i < 4; i++) {
        MPI_Type_size(types[i], &size);
        CHECK_EQ(atoi(value_of(info, keys[i])), size);
    }
    CHECK(strcmp(value_of(info, "mpi_integer8_supported"), "true") == 0);
    MPI_Info_set(info, "mpi_integer_size", "8");
    CHECK_EQ(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_set(info, "mpi_integer_size", "4");
    CHECK_EQ(MPI_Abi_set_fortran_info(info), MPI_SUCCESS);
    CHECK_EQ(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_free(&info);
}

TEST(fortran_booleans_are_those_of_the_reductions) {
    int yes = -1, no = -1, all_ones = -1, is_set = 0;
    MPI_Abi_get_fortran_booleans(sizeof yes, &yes, &no, &is_set);
    int result = no;
    MPI_Reduce_local(&yes, &result, 1, MPI_LOGICAL, MPI_LOR);
    CHECK(is_set && no == 0 && yes != no && result == yes);
    CHECK_RAISES(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set), MPI_ERR_ARG);
    CHECK_EQ(MPI_Abi_set_fortran_booleans(sizeof yes, &all_ones, &no), MPI_ERR_ABI);
    CHECK_EQ(MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no), MPI_SUCCESS);
    CHECK_EQ(MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no), MPI_ERR_ABI);
}

TEST(hardware_resources_agree_with_splitting) {
    MPI_Info resources, wish;
    int count;
    MPI_Get_hw_resource_info(&resources);
    CHECK(strcmp(value_of(resources, "hwloc://Machine"), "true") == 0);
    MPI_Info_get_nkeys(resources, &count);
    char key[MPI_MAX_INFO_KEY];
    MPI_Info_get_nthkey(resources, count - 1, key);
    MPI_Comm part;
    MPI_Info_create(&wish);
    MPI_Info_set(wish, "mpi_hw_resource_type", key);
    MPI_Comm_split_type(MPI_COMM_SELF, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, wish, &part);
    CHECK_EQ(part != MPI_COMM_NULL, strcmp(value_of(resources, key), "true") == 0);
    if (part != MPI_COMM_NULL) MPI_Comm_free(&part);
    MPI_Info_free(&wish);
    MPI_Info_free(&resources);
}
