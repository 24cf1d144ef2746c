#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/kubelet/settings.h"
#include "unit.h"

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void write_files(struct sysroot root)
{
    static const char *const files[][2] = {
        {"/k/main.yaml", "topologyManagerPolicy: best-effort\ncpuManagerPolicy: static\n"},
        {"/k/main.json",
         "{\"topologyManagerScope\": \"pod\", \"memoryManagerPolicy\": \"Static\"}"},
        {"/k/broken.yaml", "a: ["},
        {"/k/d/10.conf", "topologyManagerPolicy: none\ntopologyManagerScope: pod\n"},
        {"/k/d/9/a.conf", "topologyManagerPolicy: restricted\n"},
        {"/k/d/z.bak", "topologyManagerPolicy: single-numa-node\n"},
        {"/k/e/in.conf/a.conf", "topologyManagerPolicy: null\ncpuManagerPolicy: ''\n"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_int_equal(sysroot_write(root, files[i][0], files[i][1], false, &(struct error){0}),
                         0);
}

static void test_flags_beat_drop_ins_which_beat_the_file(void **state)
{
    (void)state;
    static const struct {
        const char *arguments, *failure;
        struct kubelet_settings settings;
    } cases[] = {
        {"kubelet --config", NULL, {ALIGN_NONE, false, false, false}},
        {"--config /k/main.yaml", NULL, {ALIGN_BEST_EFFORT, false, true, false}},
        {"--config=main.json", NULL, {ALIGN_NONE, true, false, true}},
        {"--config-dir=d --config=main.yaml", NULL, {ALIGN_RESTRICTED, true, true, false}},
        {"--topology-manager-policy single-numa-node --topology-manager-policy-options=a=b "
         "--config-dir=d",
         NULL,
         {ALIGN_SINGLE_ZONE, true, false, false}},
        {"--config=main.yaml --config_dir=e", NULL, {ALIGN_NONE, false, false, false}},
        {"--config=absent", "cannot read /k/absent", {0}},
        {"--config=broken.yaml", "/k/broken.yaml: line", {0}},
        {"--topology-manager-policy=new", "policy \"new\"", {0}},
    };
    char directory[] = "/tmp/berth-settings-XXXXXX";
    SCOPED(arena_free) struct arena arena = {0};
    struct sysroot root = {mkdtemp(directory), &arena};
    write_files(root);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct kubelet_settings found = {0};
        struct error err = {0};
        int result = kubelet_settings_read(root, "/k", text_split(&arena, cases[i].arguments, ' '),
                                           &found, &err);
        assert_int_equal(result, cases[i].failure ? -1 : 0);
        assert_contains(err.message, text_or(cases[i].failure, ""));
        assert_int_equal(found.policy, cases[i].settings.policy);
        assert_int_equal(found.aligns_pods, cases[i].settings.aligns_pods);
        assert_int_equal(found.pins_cpus, cases[i].settings.pins_cpus);
        assert_int_equal(found.pins_memory, cases[i].settings.pins_memory);
    }
    nftw(directory, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_flags_beat_drop_ins_which_beat_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
