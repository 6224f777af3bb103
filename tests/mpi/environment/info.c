#include <stdlib.h>

#include "refusal.h"

static const char* value_of(MPI_Info info, const char* key) {
    char* value = scratch(MPI_MAX_INFO_VAL + 1);
    int flag;
    MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &flag);
    return flag ? value : "(unset)";
}

static const char* joined_keys(MPI_Info info) {
    int count;
    MPI_Info_get_nkeys(info, &count);
    char* keys = scratch(MPI_MAX_INFO_KEY * count + 1);
    for (int n = 0; n < count; n++) MPI_Info_get_nthkey(info, n, keys + strlen(keys));
    return keys;
}

TEST(info_keeps_keys_in_the_order_first_set) {
    MPI_Info info, copy;
    MPI_Info_create(&info);
    MPI_Info_set(info, "z", "1");
    MPI_Info_set(info, "a", "");
    MPI_Info_set(info, "Z", "3");
    MPI_Info_set(info, "z", " 4 ");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "a");
    CHECK(!strcmp(joined_keys(info), "zZ") && !strcmp(joined_keys(copy), "zaZ"));
    CHECK(!strcmp(value_of(info, "a"), "(unset)") && !strcmp(value_of(copy, "a"), ""));
    MPI_Info_free(&info);
    CHECK(info == MPI_INFO_NULL && !strcmp(value_of(copy, "z"), " 4 "));
    MPI_Info_free(&copy);
}

TEST(info_values_are_cut_to_the_buffer) {
    MPI_Info info;
    char value[] = "#######";
    int flag, length = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, "key", "hawser");
    MPI_Info_get_string(info, "key", &length, NULL, &flag);
    CHECK(flag && length == 7);
    length = 3;
    MPI_Info_get_string(info, "key", &length, value, &flag);
    CHECK(length == 7 && !memcmp(value, "ha\0#", 4));
    MPI_Info_get(info, "key", 3, value, &flag);
    CHECK(!memcmp(value, "haw\0#", 5));
    MPI_Info_get_valuelen(info, "key", &length, &flag);
    CHECK(flag && length == 6);
    MPI_Info_get_string(info, "other", &length, value, &flag);
    CHECK(!flag && length == 6 && !strcmp(value, "haw"));
    MPI_Info_free(&info);
}

TEST(info_describes_the_environment) {
    MPI_Info info;
    char* words[] = {"solver", "-n", "12", NULL};
    CHECK_EQ(atoi(value_of(MPI_INFO_ENV, "maxprocs")), world_size);
    CHECK(strstr(value_of(MPI_INFO_ENV, "command"), "mpi_environment"));
    CHECK(strstr(value_of(MPI_INFO_ENV, "thread_level"), "MPI_THREAD_"));
    MPI_Info_create_env(3, words, &info);
    CHECK(!strcmp(value_of(info, "command"), "solver") && !strcmp(value_of(info, "argv"), "-n 12"));
    CHECK(value_of(info, "wdir")[0] == '/');
    MPI_Info_free(&info);
}

TEST(info_calls_refuse_bad_input) {
    MPI_Info info, environment = MPI_INFO_ENV;
    char* text = memset(scratch(MPI_MAX_INFO_VAL + 2), 'x', MPI_MAX_INFO_VAL + 1);
    const char* longest_key = text + strlen(text) - (MPI_MAX_INFO_KEY - 1);
    int number = -1;
    MPI_Info_create(&info);
    MPI_Info_set(info, longest_key, text + 1);
    CHECK(!strcmp(joined_keys(info), longest_key) && !strcmp(value_of(info, longest_key), text + 1));
    CHECK_REFUSED(MPI_Info_set(info, longest_key - 1, "v"), MPI_ERR_INFO_KEY,
                  "256 characters; it must have 1 to 255");
    CHECK_REFUSED(MPI_Info_set(info, "", "v"), MPI_ERR_INFO_KEY, "0 characters");
    CHECK_REFUSED(MPI_Info_set(info, NULL, "v"), MPI_ERR_INFO_KEY, "null pointer");
    CHECK_REFUSED(MPI_Info_set(info, "k", text), MPI_ERR_INFO_VALUE, "at most 1024");
    CHECK_REFUSED(MPI_Info_delete(info, "k"), MPI_ERR_INFO_NOKEY, "no key \"k\"");
    CHECK_REFUSED(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG, "n is 1");
    CHECK_REFUSED(MPI_Info_get_string(info, "k", &number, text, &number), MPI_ERR_ARG, "buflen is -1");
    CHECK_REFUSED(MPI_Info_set(MPI_INFO_NULL, "k", "v"), MPI_ERR_INFO, "MPI_INFO_NULL");
    CHECK_REFUSED(MPI_Info_free(&environment), MPI_ERR_INFO, "cannot be freed");
    MPI_Info stale = info;
    MPI_Info_free(&info);
    CHECK_REFUSED(MPI_Info_get_nkeys(stale, &number), MPI_ERR_INFO, "info");
    CHECK_REFUSED(MPI_Comm_set_info(MPI_COMM_WORLD, stale), MPI_ERR_INFO, "info");
}
