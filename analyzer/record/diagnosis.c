/* Looks for a directory that takes no files, and among a command's words for a program that the collector cannot get
 * into. */
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/record.h"

/* NULL if the loader will preload into it, or if it is no ELF file. */
static const char *obstacle(FILE *file)
{
    ElfW(Ehdr) header;
    struct stat status;
    if (fread(&header, sizeof header, 1, file) != 1 || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program";
    if (fstat(fileno(file), &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
        return "is set-user-ID or set-group-ID, so the loader ignores LD_PRELOAD";
    ElfW(Phdr) segment;
    if (fseek(file, (long)header.e_phoff, SEEK_SET) != 0)
        return NULL;
    for (int i = 0; i < header.e_phnum; i++)
        if (fread(&segment, sizeof segment, 1, file) != 1 || segment.p_type == PT_INTERP)
            return NULL;
    return "is statically linked, so the collector cannot be preloaded; link it dynamically";
}

/* As env, srun and Open MPI take it, or as Hydra does. */
static bool sets_preload(char **word)
{
    if (strstr(*word, "LD_PRELOAD="))
        return true;
    return (strcmp(*word, "-genv") == 0 || strcmp(*word, "-env") == 0) && word[1] && strcmp(word[1], "LD_PRELOAD") == 0;
}

char *sw_diagnose_silence(const struct sw_destination *destination, char **command)
{
    SW_AUTOFREE char *trial = sw_format("%s.tmp", destination->prefix);
    if (symlink("trial", trial) != 0 && (errno == ENOSPC || errno == EDQUOT || errno == ENOENT || errno == EROFS))
        return sw_format("%s: cannot create a file there: %s", destination->directory, strerror(errno));
    unlink(trial);
    for (char **word = command; *word; word++) {
        if (sets_preload(word))
            return sw_strdup("the command replaces LD_PRELOAD; set that variable before 'stallwatch record' instead");
        SW_AUTOFREE char *path = sw_command_find(*word);
        FILE *file = path ? fopen(path, "rbe") : NULL;
        const char *reason = file ? obstacle(file) : NULL;
        if (file)
            fclose(file);
        if (reason)
            return sw_format("%s %s", path, reason);
    }
    return sw_strdup("the collector saw only shells, launchers and short system commands (a program in a script must "
                     "be linked dynamically, and a container or wrapper must pass on LD_PRELOAD and the STALLWATCH_ "
                     "variables), or the program could not reach the directory, or SIGKILL ended it before it had "
                     "written anything");
}
