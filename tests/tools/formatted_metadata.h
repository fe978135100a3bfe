/* The two calls that ITT 3.26 added, for build_itt.sh. The static part includes its table several times, with ITT_STUBV
 * defined differently, so this has no include guard. */
#if !defined(SEA_ITT_TABLE)
/* The names are ITT's. */
extern void (*__itt_formatted_metadata_add_ptr__3_0)(const __itt_domain *, __itt_string_handle *, ...);
extern void (*__itt_formatted_metadata_add_overlapped_ptr__3_0)(const __itt_domain *, __itt_id, __itt_string_handle *,
                                                                ...);
#define SEA_ITT_CALL(call, domain, ...) ((domain) && (domain)->flags && call ? call(domain, __VA_ARGS__) : (void)0)
#define __itt_formatted_metadata_add(...) SEA_ITT_CALL(__itt_formatted_metadata_add_ptr__3_0, __VA_ARGS__)
#define __itt_formatted_metadata_add_overlapped(...) \
    SEA_ITT_CALL(__itt_formatted_metadata_add_overlapped_ptr__3_0, __VA_ARGS__)
#elif !defined(__ITT_INTERNAL_INIT)
ITT_STUBV(ITTAPI, void, formatted_metadata_add, (const __itt_domain *d, __itt_string_handle *f, ...), (d, f),
          formatted_metadata_add, __itt_group_structure, "")
ITT_STUBV(ITTAPI, void, formatted_metadata_add_overlapped,
          (const __itt_domain *d, __itt_id i, __itt_string_handle *f, ...), (d, i, f),
          formatted_metadata_add_overlapped, __itt_group_structure, "")
#endif
