#include "symbols/symtab.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <endian.h>

#include "symbols/ranges.h"

struct sw_symtab {
    Elf *code;
    SW_VEC(const char *) names;
    sw_ranges symbols;

    Dwarf_CFI *unwinding;
    struct index_entry {
        int32_t start, description; /* relative to index_address */
    } const *index;
    size_t index_count;
    uint64_t index_address;
};

/* Among aliases, the name that a programmer would write: "read" before "__libc_read". */
static uint32_t preference(const GElf_Sym *symbol, const char *name)
{
    uint32_t underscores = (uint32_t)SW_MIN(strspn(name, "_"), 3);
    return 2 * (3 - underscores) + (GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
}

static void add_symbols(struct sw_symtab *table, Elf *elf, GElf_Word section_type)
{
    Elf_Scn *section = sw_elf_section(elf, section_type, NULL);
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!name || !*name)
            continue;
        *SW_PUSH(table->symbols) = (struct sw_range){.start = symbol.st_value,
                                                     .end = symbol.st_value + symbol.st_size,
                                                     .item = (uint32_t)table->names.count,
                                                     .preference = preference(&symbol, name)};
        *SW_PUSH(table->names) = name;
    }
}

/* .eh_frame_hdr lists the start of every function in order, which libdw does not pass on. Linkers all use one
 * encoding for it. */
static void read_index(struct sw_symtab *table, Elf *elf, const GElf_Phdr *segment)
{
    static const unsigned char encoding[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                             DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { COUNT_WORD = 2, HEADER_WORDS = 3, HEADER_SIZE = 4 * HEADER_WORDS };
    Elf_Data *head = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, sizeof encoding, ELF_T_BYTE);
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_WORD);
    if (!head || !data || data->d_size < HEADER_SIZE || memcmp(head->d_buf, encoding, sizeof encoding) != 0)
        return;
    const uint32_t *words = data->d_buf;
    table->index = (const struct index_entry *)(words + HEADER_WORDS);
    table->index_count = SW_MIN(words[COUNT_WORD], (data->d_size - HEADER_SIZE) / sizeof *table->index);
    table->index_address = segment->p_vaddr;
    table->unwinding = dwarf_getcfi_elf(elf);
}

struct sw_symtab *sw_symtab_new(const struct sw_binary *binary)
{
    struct sw_symtab *table = SW_NEW(struct sw_symtab);
    Elf *code = table->code = binary->parts[SW_BINARY_CODE];
    add_symbols(table, binary->parts[SW_BINARY_SYMTAB], SHT_SYMTAB);
    add_symbols(table, code, SHT_DYNSYM);
    sw_ranges_sort(&table->symbols);
    GElf_Phdr segment;
    for (int i = 0; !table->index && gelf_getphdr(code, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            read_index(table, code, &segment);
    return table;
}

void sw_symtab_free(struct sw_symtab *table)
{
    if (!table)
        return;
    dwarf_cfi_end(table->unwinding);
    free(table->names.at);
    free(table->symbols.at);
    free(table);
}

const char *sw_symtab_name(const struct sw_symtab *table, uint64_t address)
{
    uint32_t item = sw_ranges_find(&table->symbols, address);
    return item == SW_NONE ? NULL : table->names.at[item];
}

uint64_t sw_symtab_start(const struct sw_symtab *table, uint64_t address)
{
    /* The index has no ends, so first make sure that some function holds the address. */
    Dwarf_Frame *frame;
    if (!table->unwinding || dwarf_cfi_addrframe(table->unwinding, address, &frame) != 0)
        return address;
    free(frame);
    uint64_t found = address;
    for (size_t low = 0, high = table->index_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t start = table->index_address + table->index[middle].start;
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

/* The bytes that are loaded at an address, or NULL. */
static const unsigned char *code_at(Elf *elf, uint64_t address, size_t size)
{
    size_t file_size;
    const char *file = elf_rawfile(elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t inside = address - segment.p_vaddr, offset = segment.p_offset + inside;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz && offset < file_size && size <= file_size - offset)
            return (const unsigned char *)file + offset;
    }
    return NULL;
}

uint64_t sw_symtab_callee(const struct sw_symtab *table, uint64_t address)
{
    enum { CALL_OPCODE = 0xe8, CALL_SIZE = 5 }; /* x86-64, with a 32-bit distance from the next instruction */
    GElf_Ehdr header;
    if (!gelf_getehdr(table->code, &header) || header.e_machine != EM_X86_64)
        return 0;
    const unsigned char *call = code_at(table->code, address + 1 - CALL_SIZE, CALL_SIZE);
    if (!call || call[0] != CALL_OPCODE)
        return 0;
    uint32_t distance;
    memcpy(&distance, call + 1, sizeof distance);
    uint64_t target = address + 1 + (int32_t)le32toh(distance);
    /* The tail of another instruction may look like a call, but will not lead exactly to a function's start. */
    const char *name = sw_symtab_name(table, target);
    return name && name != sw_symtab_name(table, target - 1) ? target : 0;
}
