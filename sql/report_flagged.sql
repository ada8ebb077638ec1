-- The species that fell past their threshold in each verdict, whether or not they block it.
select model, species, status
from species_changes
where suite = $suite and status in ('regressed', 'accepted', 'unconfirmed', 'too_few')
order by all
