/* Linker symbols as names, and the search in address ranges. */
#include <criterion/criterion.h>

#include "symbols/names.h"
#include "symbols/ranges.h"

static void expect_all(char *(*convert)(const char *), const char *cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        SW_AUTOFREE char *name = convert(cases[i][0]);
        cr_expect_str_eq(name, cases[i][1], "%s became %s", cases[i][0], name);
    }
}

Test(names, symbols_become_the_names_in_the_source)
{
    const char *cases[][2] = {
        {"i", "i"}, /* also the mangled name of a type */
        {"_Zebra", "_Zebra"},
        {"_ZN9LAMMPS_NS9CommBrick12forward_commEi", "LAMMPS_NS::CommBrick::forward_comm(int)"},
        {"_ZL5solvePd.constprop.0.isra.0", "solve(double*)"},
        {"solve.cold", "solve"},
        {"inner.0", "inner"},
        {"solve._omp_fn.1", "solve._omp_fn.1"},
        {"solve._omp_fn.1.cold", "solve._omp_fn.1"},
        {".omp_outlined..3", ".omp_outlined..3"},
        {"read@@GLIBC_2.2.5", "read"},
        {"__halo_mod_MOD_exchange", "halo_mod::exchange"},
        {"_QMhaloPexchange", "halo::exchange"},
        {"MAIN__", "main program"},
    };
    expect_all(sw_name_demangle, cases, SW_COUNT(cases));
}

Test(names, signatures_shorten_to_class_and_method)
{
    const char *cases[][2] = {
        {"MPI_Wait", "MPI_Wait"},
        {"program heat", "program heat"},
        {"(code in no known file)", "(code in no known file)"},
        {"int main(int, char**)", "main"},
        {"LAMMPS_NS::CommBrick::forward_comm(LAMMPS_NS::Pair*)", "CommBrick::forward_comm"},
        {"std::pair<int, int> a::Grid<b::C, 3>::sum<int>(void (*)(int)) const &", "Grid::sum"},
        {"(anonymous namespace)::solve(int)", "solve"},
        {"a::B::operator<(a::B const&)", "B::operator<"},
        {"a::B::operator new(unsigned long)", "B::operator new"},
        {"a::B::run() const::{lambda(int)#1}::operator()(int) const", "{lambda#1}::operator()"},
        {"a::name[abi:cxx11]()", "a::name"},
    };
    expect_all(sw_name_shorten, cases, SW_COUNT(cases));
}

Test(ranges, an_address_belongs_only_to_a_range_that_holds_it)
{
    struct sw_range items[] = {{300, 310, .item = 0},
                               {100, 200, .item = 1},
                               {120, 130, .item = 2},
                               {150, 150, .item = 3},
                               {300, 310, .item = 4, .preference = 1}};
    sw_ranges ranges = {items, SW_COUNT(items)};
    sw_ranges_sort(&ranges);
    const uint32_t cases[][2] = {{99, SW_NONE}, {100, 1},       {129, 2}, {130, 1},
                                 {150, 1},      {200, SW_NONE}, {300, 4}, {310, SW_NONE}};
    for (size_t i = 0; i < SW_COUNT(cases); i++)
        cr_expect_eq(sw_ranges_find(&ranges, cases[i][0]), cases[i][1], "at %u", cases[i][0]);
}
